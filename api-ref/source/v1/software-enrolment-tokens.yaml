tenant_id:
  description: |
    The UUID of the project.
  in: path
  required: true
  type: string
token_id:
  description: |
    The UUID of the token.
  in: path
  required: true
  type: string
created_at:
  description: |
    When it was made.
  in: body
  required: true
  type: string
created_by:
  description: |
    The ID of the user who made it.
  in: body
  required: true
  type: string
expires_at:
  description: |
    When it stops working.
  in: body
  required: true
  type: string
expires_in:
  description: |
    For how many seconds it works. The default is a day, and the most is a
    year.
  in: body
  required: false
  type: integer
id:
  description: |
    The UUID of the token.
  in: body
  required: true
  type: string
software_enrolment_token:
  description: |
    The token, with the fields that the list gives.
  in: body
  required: true
  type: object
software_enrolment_tokens:
  description: |
    The tokens.
  in: body
  required: true
  type: array
tags:
  description: |
    The tags of each server that it registers.
  in: body
  required: false
  type: array
url:
  description: |
    The URL for the enrolment script. It is a credential, and is never shown
    again.
  in: body
  required: true
  type: string
used:
  description: |
    How many machines it has registered.
  in: body
  required: true
  type: integer
uses:
  description: |
    How many machines it can register. The default is 1.
  in: body
  required: false
  type: integer
