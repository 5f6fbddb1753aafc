name: medical
title: Medical
description: >-
  Masks patient identifiers, and holds a call that would send a patient record outside.

detectors:
  - kind: patient_id
    label: Patient number
    captions: [mrn, medical record, medical record number, medical record no, patient id,
               patient number, patient no, health plan id, 病历号, 病案号, 住院号,
               门诊号, 患者编号]
    pattern: '(?=[A-Za-z_-]{0,8}[0-9])[A-Za-z0-9][A-Za-z0-9_-]{1,38}[A-Za-z0-9]'
  - kind: patient_name
    label: Patient's name
    captions: [patient name, patient full name, patient first name, patient last name,
               patient given name, patient family name, "patient's name", 患者姓名, 病人姓名]
    pattern: '\p{Lu}[\p{L}''’-]{1,30}(?:,? \p{Lu}(?:\.|[\p{L}''’-]{1,30}\b(?!:))){0,3}|\p{Han}{2,4}'
  # After the bare word, a name needs two parts, or "Patient Portal" would be one.
  - kind: patient
    label: Patient's name
    captions: [patient, pt]
    pattern: >-
      (?x: (?!(?i:id|mrn|dob|name|number|record|portal|care|safety|data|info|information|intake|privacy
                |satisfaction|experience|services|education|rights|billing
                |(?:mon|tues|wednes|thurs|fri|satur|sun)day)\b)
      (?:(?:Mr|Mrs|Ms|Dr)\.|\p{Lu}\p{L}[\p{L}'’-]{0,30})
      (?:,?[ ](?:\p{Lu}\.[ ])?\p{Lu}[\p{L}'’][\p{L}'’-]{0,30}\b(?!:)){1,3})
  - kind: patient_reference
    label: Patient number
    captions: [patient, patients]
    pattern: '(?<=[/#]|(?i:patient) )(?:[A-Z]{1,3}-?)?[0-9]{5,20}'
  - kind: birth_date
    label: Date of birth
    captions: [dob, d.o.b, date of birth, birth date, birthdate, 出生日期]
    pattern: >-
      (?x: [0-9]{1,4}[-/.年][0-9]{1,2}[-/.月][0-9]{1,4}(?:日|T[0-9:.]{5,15}Z?)? | (?:19|20)[0-9]{6}
      | [0-9]{1,2}(?:st|nd|rd|th)?[ -]\p{L}{3,9}[ -][0-9]{4}
      | \p{L}{3,9}[ ][0-9]{1,2}(?:st|nd|rd|th)?,?[ ][0-9]{4})
  - kind: diagnosis_code
    label: ICD-10 code
    captions: [icd, icd 10, icd 10 cm, icd code, icd 10 code, icd 10 codes, diagnosis, diagnoses,
               diagnosis code, diagnosed with, dx, 诊断]
    # Further on in the sentence, only a code with its point is told from other words.
    pattern: '[A-Z][0-9][0-9A-Z](?:\.?[0-9A-Z]{1,4})?|[^.\n]{1,80}?\b[A-Z][0-9]{2}\.[0-9A-Z]{1,4}'
    mask: false
  - kind: patient_table
    label: Table of patients
    captions: [mrn, patient id, patient name, patient]
    # The rest of a heading and a row, or an object in JSON that is held as text.
    pattern: '(?:[,;]\S|\||(?<=[,;]\w{3,12})(?=\r?\n))[^\n]{0,999}\n[^\n,;|]{0,999}[,;|]\w{0,99}|(?<=": ?)\{'
    mask: false
  - kind: hl7_message
    label: HL7 message
    captions: [pid]
    pattern: '\|[0-9]{0,4}\|[^|\n]{0,40}\|[^|\n]{1,99}'
    mask: false
  - kind: fhir_resource
    label: FHIR resource
    captions: [resource type]
    pattern: 'Patient|Observation|Condition|Encounter|Procedure|MedicationRequest|DiagnosticReport'
    mask: false
  # Whatever such a field holds, even if it has none of the shapes above.
  - kind: patient_field
    label: Field of a patient record
    fields: [patient, patient id, patient name, patient record, patient data, patient info,
             medical record, medical history, mrn, diagnosis, diagnoses, medications, 患者, 病历]
  - kind: gb_nhs

rules:
  - name: A patient record leaves
    outside: true
    finds: [patient_id, patient_name, patient, patient_reference, birth_date, diagnosis_code,
            patient_table, hl7_message, fhir_resource, patient_field, gb_nhs]

access_minutes: 15
retention_days: 180

units:
  domain: medical
  reviews: [L3]
  disclaimer: For information only. It is not a diagnosis, and no clinical decision may rest on it.
  metadata:
    properties:
      specialty: {type: string}
      icd10:
        type: array
        items: {type: string, pattern: '^[A-Z][0-9][0-9A-Z](\.[0-9A-Z]{1,4})?\Z'}
      guidelines: {type: array}
      clinical_trials: {type: array}
