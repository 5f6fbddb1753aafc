name: education
title: Education
description: >-
  Orders units into learning paths, masks student identifiers, and holds a call that would send
  student data outside.

detectors:
  - kind: student_id
    label: Student number
    captions: [student id, student number, student no, pupil id, matriculation number, 学号]
    pattern: '(?=[A-Za-z_-]{0,8}[0-9])[A-Za-z0-9][A-Za-z0-9_-]{1,38}[A-Za-z0-9]'
  - kind: student_name
    label: Student's name
    captions: [student name, student full name, student first name, student last name, pupil name,
               "student's name", 学生姓名]
    pattern: '\p{Lu}[\p{L}''’-]{1,30}(?:,? \p{Lu}(?:\.|[\p{L}''’-]{1,30}\b(?!:))){0,3}|\p{Han}{2,4}'
  - kind: student_field
    label: Field of a student record
    fields: [student, student id, student name, student record, student data, student info, gpa,
             report card, 学生, 成绩单]

rules:
  - name: Student data leaves
    outside: true
    finds: [student_id, student_name, student_field]

access_minutes: 15
retention_days: 365

units:
  domain: education
  reviews: [L1]
  disclaimer: Teaching material. A teacher decides whether it suits a learner.
  prerequisites: prerequisites
  metadata:
    required: [level]
    properties:
      level:
        enum: [primary, secondary, undergraduate, graduate, beginner, intermediate, advanced]
      subject: {type: string}
      credits: {type: integer, minimum: 0}
