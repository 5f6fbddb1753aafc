name: finance
title: Finance
description: >-
  Asks two people about a large amount, and holds a call that sends account numbers outside or
  names someone on your screening list.

detectors:
  - kind: card_number
  - kind: iban
  - kind: isin
    label: Security number (ISIN)
    pattern: '[A-Z]{2}[A-Z0-9]{9}[0-9]'
    checksum: isin
    mask: false

amount: 10000
amount_fields: [amount, amt, notional, 金额]

rules:
  - name: A name on the screening list
    listed: true
  - name: A large amount
    writes: true
    large: true
    quorum: 2
  - name: A card or account number leaves
    outside: true
    finds: [card_number, iban]
  - name: An order names a security
    outside: true
    writes: true
    finds: [isin]

retention_days: 1825

units:
  domain: finance
  reviews: [L1]
  disclaimer: For information only. It is not investment advice.
  metadata:
    properties:
      category: {type: string}
      risk_level: {enum: [low, medium, high]}
      regulations: {type: array, items: {type: string}}
