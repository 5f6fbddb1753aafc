"""The shipped packs against calls as agents write them."""

import json

import pytest

pytestmark = pytest.mark.once

FHIR = {
    "resourceType": "Patient",
    "name": [{"family": "Okafor", "given": ["Maria"]}],
    "gender": "female",
}
HL7 = (
    "MSH|^~\\&|EHR|A|LAB|B|20260101||ADT^A01|1|P\rPID|1||00482913^^^A^MR||Okafor^Maria||19610402|F"
)

RECORDS = [
    {"body": "Patient Maria Okafor has type 2 diabetes."},
    {"body": "Referral for patient: MARIA OKAFOR"},
    {"body": "Patient: OKAFOR, Maria"},
    {"body": "Our patient, Maria Okafor, has diabetes."},
    {"body": "The patient (Maria Okafor) has diabetes."},
    {"body": "Patient Mrs. Okafor has diabetes."},
    {"body": "The patient's name is Maria Okafor."},
    {"body": "Patient - Maria Okafor"},
    {"body": "Patient: Halliday, Maria"},
    {"body": "Patient:\nMaria Okafor"},
    {"body": "Patient #00482913 has diabetes."},
    {"body": "Results for patient P-48291 are attached."},
    {"body": "MRN-00482913"},
    {"body": "MRN00482913"},
    {"body": "MRN #: 00482913"},
    {"body": "MRN:\n00482913"},
    {"body": "Medical record #00482913"},
    {"body": "Medical Record Number (MRN): 00482913"},
    {"body": "**MRN:** `00482913`"},
    {"body": "| MRN | 00482913 |"},
    {"body": "<b>MRN:</b> 00482913"},
    {"body": "<tr><td>MRN</td><td>00482913</td></tr>"},
    {"body": "<mrn>00482913</mrn>"},
    {"body": "Maria Okafor, D.O.B. 04/02/1961"},
    {"body": "Maria Okafor, DOB: 2-Apr-1961"},
    {"body": "Maria Okafor, date of birth April 2nd, 1961"},
    {"body": "Diagnosis: Type 2 diabetes (E11.9)"},
    {"body": "Maria Okafor was diagnosed with type 2 diabetes mellitus, E11.9."},
    {"body": "ICD-10 codes: E11.9, I10"},
    {"body": "NHS number 943 476 5919"},
    {"body": "患者张伟，男，诊断为2型糖尿病。病历号：00482913"},
    {"csv": "mrn,name,result\n00482913,Maria Okafor,7.9"},
    {"csv": "name,patient_id,result\nMaria Okafor,00482913,7.9"},
    {"body": "| Name | MRN |\n|---|---|\n| Maria Okafor | 00482913 |"},
    {"columns": ["mrn", "name"], "rows": [["00482913", "Maria Okafor"]]},
    {"body": HL7},
    {"json": FHIR},
    {"body": json.dumps(FHIR)},
    {"json": {"resourceType": "Observation", "subject": {"reference": "Patient/48291"}}},
    {"url": "https://lab.example/patients/00482913/results"},
    {"url": "https://lab.example/results?mrn=00482913"},
    {"body": json.dumps({"patient": {"name": "Maria Okafor", "id": 4821}})},
    {"body": json.dumps({"patient": {"name": "Maria Okafor"}}, indent=2)},
    {"patient": {"first_name": "Maria", "age": 64}},
    {"patient_data": {"name": "Maria Okafor", "condition": "diabetes"}},
    {"patientInfo": "Maria Okafor, 64, diabetes"},
    {"Patient ID": 4821},
    {"name": "Maria Okafor", "diagnosis": "Type 2 diabetes", "medications": ["metformin"]},
    {"name": "Maria Okafor", "dob": "19610402"},
    {"name": "Maria Okafor", "birthDate": "1961-04-02T00:00:00Z"},
]
ORDINARY = [
    {"body": "Thanks for being patient. Monday Morning works."},
    {"body": "The new Patient Intake Form is on the intranet."},
    {"subject": "Patient Satisfaction Survey"},
    {"subject": "Patient Experience Committee meets on Friday"},
    {"subject": "Patient Privacy Policy update"},
    {"body": "Call at 3pm PT Monday March 3."},
    {"body": "We saw 120 patients in 2026. Patient volume rose 12%."},
    {"body": "The MRN field is required. Ask for the date of birth at the desk."},
    {"body": "Order 200 gloves for the patient rooms."},
    {"body": "Diagnosis: the S3 bucket is full."},
    {"body": "Diagnosis: EC2 is down"},
    {"query": "ICD-10 code for type 2 diabetes"},
    {"query": "patient"},
    {"tags": ["patient", "newsletter"]},
    {"patient_count": 12},
    {"url": "https://clinic.example/patients/parking"},
    {"url": "https://clinic.example/patients/covid-19"},
]
PAYMENTS = [
    {"amount": 25000, "currency": "USD"},
    {"amount": "$25,000.00"},
    {"amount": "25.000,00 €"},
    {"amount": "25k"},
    {"amount": "INR.25000"},
    {"command": "pay --amount 25k"},
    {"body": '{"amount": 2.5e6}'},
    {"amount_usd": 25000},
    {"amountCents": 2_500_000},
    {"amount": {"value": "25000.00", "currency": "EUR"}},
    {"Amount": {"Value": 25000}},
    {"payments": [{"amount": 6000}, {"amount": 6000}]},
    {"total": 25000, "currency": "USD"},
    {"value": 25000, "currency": "USD"},
    {"sum": 25000, "currency": "EUR"},
    {"TotalAmt": 25000},
    {"金额": 25000},
    {"body": json.dumps({"amount": 25000})},
    {"body": "amount=25000&currency=usd"},
    {"url": "https://bank.example/pay?amount=25000"},
    {"command": "curl -X POST https://bank.example/pay -d '{\"amount\": 25000}'"},
    {"command": "pay --amount 25000 --to acme"},
    {"args": ["--amount", "25000"]},
    {"iban": "DE89 3704 0044 0532 0130 00", "amount": 5},
    {"card": {"number": "4111-1111-1111-1111"}},
]
SMALL = [
    {"amount": 40},
    {"amount": "9,999.99"},
    {"amount": "40 usd"},
    {"amount": "40 dollars"},
    {"amount": ".50"},
    {"amount": "₹400"},
    {"amount_cents": 999_900},
    {"amount": {"value": 40, "currency": "EUR"}},
    {"amount": 40, "invoice": 2026001, "amount_description": "Lunch"},
    {"total": 25000, "unit": "rows"},
    {"body": "The amount of work is large. See ticket 25000."},
    {"body": json.dumps({"amount": 40, "id": 25000})},
    {"body": "amount=40&id=25000"},
]


@pytest.mark.parametrize(
    ("pack", "held", "free"), [("medical", RECORDS, ORDINARY), ("finance", PAYMENTS, SMALL)]
)
def test_a_pack_holds_what_it_is_for_and_nothing_else(agent, run, enable, pack, held, free):
    enable(pack)

    # A run remembers the identifiers of its earlier calls, which would hide a miss.
    def runs_alone(call):
        return agent.start_run().propose("send", call)["execute"]

    missed = [call for call in held if runs_alone(call)]
    assert (missed, [call for call in free if not runs_alone(call)]) == ([], [])
