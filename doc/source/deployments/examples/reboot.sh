#!/bin/sh
if [ "$heat_reboots" = 0 ]; then
    apt-get -y dist-upgrade && exit 194
    exit 1
fi
uname -r
