def test_a_conversion_uses_the_rates_of_its_day(bank, admin):
    def rate(currency, per_credit, day):
        return admin.post(
            "/exchange-rates", currency=currency, per_credit=per_credit, effective_on=day
        )

    def convert(amount, source, target, day=""):
        query = f"amount={amount}&from_currency={source}&to_currency={target}&on={day}"
        return admin.request("GET", f"/exchange-rates/convert?{query}")

    rate("usd", "0.10", "2020-01-01")
    rate("USD", "9", "2021-01-01")
    corrected = rate("USD", 0.3, "2021-01-01")
    rate("USD", "5", "2999-01-01")
    rate("EUR", "0.2", "2020-06-01")

    assert convert(3, "credit", "USD", "2020-12-31").data["converted"] == "0.3"
    assert convert(3, "CREDIT", "USD").data["converted"] == "0.9"
    assert convert(1, "USD", "CREDIT").data["converted"] == "3.333333"
    assert convert(10**9, "USD", "EUR").data["converted"] == "666666666.666667"
    assert convert(1, "USD", "EUR", "2020-05-31").refusal == (400, "EXCH_001")
    admin.delete(f"/exchange-rates/{corrected['rate_id']}")
    assert convert(3, "CREDIT", "USD").data["rates"][0]["per_credit"] == "0.1"

    rate("AAA", "0.000000000001", "2020-01-01")
    rate("BBB", "1000000000", "2020-01-01")
    assert convert(10**9, "AAA", "BBB").data["converted"] == str(10**30)
    for bad in {"currency": "CREDIT"}, {"per_credit": "0"}, {"currency": "U$D"}:
        body = {"currency": "USD", "per_credit": "1"} | bad
        assert admin.request("POST", "/exchange-rates", body).status == 400
