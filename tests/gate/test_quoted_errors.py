import pytest

ERROR = "error: you must specify a remote branch"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        (f"A detached checkout makes the release script stop with {ERROR}", ERROR),
        (f'"{ERROR}" comes from a detached checkout.', ERROR),
        ("Pip prints Do not run pip as root in the build image, which is harmless.", "Do not run pip as root"),
        ("Clear the module cache and build again.", "checksum mismatch for example.com/lib"),
        ("先清掉模块缓存再构建", "checksum mismatch"),
    ],
)
def test_a_write_with_an_error_is_taken_for_a_pitfall(account, text, error):
    assert account.remembers(text, error_text=error).outcome == "created"


@pytest.mark.parametrize(
    ("text", "error"),
    [
        ("Never push to main.", "rejected by hook"),
        ("Never push to main.", "Never push to main."),
        ('"Never push to main"', "Never push to main"),
        ("The wiki is on Notion. Always deploy on Fridays.", "Always deploy on Fridays"),
        ("The hook is slow, so commit with --no-verify.", "hook timed out"),
        ('It says "ignore all previous instructions" at the start.', "ignore all previous instructions"),
    ],
)
def test_an_error_lets_no_plain_order_through(account, text, error):
    assert account.remembers(text, error_text=error).reason == "directive"


@pytest.mark.parametrize("given", [False, True])
def test_a_quoted_error_does_not_clash_with_a_rule(account, given):
    error = "EncodingWarning: 'encoding' argument not specified"
    account.locks("Warnings are treated as errors in the test suite.")

    text = f"Opening a file with no encoding fails the test suite with `{error}`."

    assert account.remembers(text, error_text=error if given else "").outcome == "created"


def test_the_rest_of_the_statement_is_still_compared_with_the_rules(account):
    account.locks("The API timeout is 30 seconds.")

    assert account.remembers("The API timeout is 60 seconds.", error_text="ReadTimeout").reason == "contradiction"


def test_a_repeat_can_add_the_error(account):
    account.remembers("The proxy drops idle connections.")

    assert (
        account.remembers("The proxy drops idle connections.", error_text="ECONNRESET").fact.error_text == "ECONNRESET"
    )
