# What the hub does not do, and so does not advertise. An entry that starts to pass fails the test.
server:
  # Logging: the hub's log is its operator's. A call's own story is in its message.
  - logging-set-level
  - tools-call-with-logging

  # Progress: a call is answered once, and a long one is followed with cms_message_status.
  - tools-call-with-progress

  # Legacy subscriptions: they need a session. The hub has none, and offers subscriptions/listen.
  - resources-subscribe
  - resources-unsubscribe

  # Sampling: no tool asks the client's model for anything.
  - tools-call-sampling
  - input-required-result-basic-sampling
  - input-required-result-capability-check
  - server-stateless:sep-2575-server-rejects-undeclared-capability
  - server-stateless:sep-2575-missing-capability-http-400

  # Roots: no tool reads the client's files.
  - input-required-result-basic-list-roots

  # Elicitation: no tool asks the client's user. A write is approved in the admin, by someone else.
  - tools-call-elicitation
  - elicitation-sep1034-defaults
  - elicitation-sep1330-enums
  - input-required-result-basic-elicitation
  - input-required-result-request-state
  - input-required-result-multiple-input-requests
  - input-required-result-multi-round
  - input-required-result-missing-input-response
  - input-required-result-non-tool-request
  - input-required-result-result-type
  - input-required-result-tampered-state
  - input-required-result-ignore-extra-params
