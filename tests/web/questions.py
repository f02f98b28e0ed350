"""The questions that pages ask."""


def question_after(action, page, *, agree):
    """Does `action`, answers the question that it brings up, and returns its words."""

    def answer(dialog):
        dialog.accept() if agree else dialog.dismiss()

    page.once("dialog", answer)
    with page.expect_event("dialog") as asked:
        action()
    return asked.value.message
