#!/bin/sh
# Tell Heat how far this script has got, and stop if the run is over.
progress() {
    answer=$(python3 -c 'import json, sys; print(json.dumps(
        {"deploy_status": "IN_PROGRESS", "deploy_status_reason": sys.argv[1]}
        ))' "$1" |
        curl -s -m 20 -o /dev/null -w '%{http_code}' --data-binary @- \
            -H 'Content-Type: application/json' \
            -X "$deploy_signal_verb" "$deploy_signal_id") || true
    case $answer in
        403|404|409) echo "Heat no longer waits for this run." >&2; exit 1 ;;
    esac
}
