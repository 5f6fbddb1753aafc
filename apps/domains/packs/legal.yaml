name: legal
title: Legal
description: >-
  Has each legal unit state its jurisdiction, warns of those that are not in force, and holds a
  call that would send privileged material outside.

detectors:
  - kind: privileged
    label: Mark of legal privilege
    pattern: '[Aa](?i:ttorney[ -]client privileged?|ttorney work[ -]product)|[Pp](?i:rivileged (?:and|&) confidential)|[Ll](?i:egally privileged)'
    mask: false

rules:
  - name: Privileged material leaves
    outside: true
    finds: [privileged]

retention_days: 2190

units:
  domain: legal
  reviews: [L3]
  disclaimer: For information only. It is not legal advice.
  period: [effective_from, effective_until]
  metadata:
    required: [jurisdiction]
    properties:
      # Written like ISO 3166: DE, US-CA, EU.
      jurisdiction: {type: string, pattern: '^[A-Z]{2}(-[A-Z0-9]{1,3})?\Z'}
      law_type: {type: string}
      articles: {type: array}
      citations:
        type: array
        items:
          type: object
          required: [source, locator]
          properties:
            source: {type: string, minLength: 1}
            locator: {type: string, minLength: 1}
            url: {type: string, pattern: '^https?://'}
