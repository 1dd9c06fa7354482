---
security:
  - |
    A project could have its own software config served to another project's
    server, by creating a deployment that named that server and that project. A
    server is now served only deployments of its own project, whatever is
    already stored. A copy that was already sent to Swift or Zaqar is replaced
    at the server's next deployment. Rows of ``software_deployment`` whose
    ``stack_user_project_id`` is an ordinary project are worth auditing.
upgrade:
  - |
    A deployment that one project has created for another project's server is
    no longer served to that server.
