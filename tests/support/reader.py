"""Ways to use the Ask page and its reader."""

from support import faults
from support.upstream import CREATE
from support.window import buttons
from tray_desktop.widgets.basics import Choice


def ask(app, question):
    app.page.composer.box.setPlainText(question)
    app.click("Ask")


def choose(page, name, key):
    [choice] = [each for each in page.findChildren(Choice) if each.accessibleName() == name]
    choice.choose(key)


def text_in(app):
    return "\n".join(view.toPlainText() for view in app.page.reader.text_views())


def open_answer(app, upstream, text, sources=(), query="Tides?"):
    """Have a client get this answer, open it, and return its id once all of it is shown."""
    upstream.fail(CREATE, faults.events(faults.finished(text, sources)))
    run_id = app.call(query=query).structured_content["id"]
    app.window.open_thread(run_id)
    app.until(lambda: [run.id for run in app.page.reader.runs] == [run_id])
    app.until(lambda: buttons(app.page, "Copy answer"))
    return run_id
