"""The base class of the pages inside Settings."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from tray_desktop.widgets.apply_bar import ApplyBar
from tray_desktop.widgets.page import Page


class Tab(Page):
    """A page that its tab names, and that is not left while it has changes to apply."""

    def heading(self, title: str) -> list[QWidget]:
        return []

    def may_leave(self, retry: Callable[[], object]) -> bool:
        return all(bar.may_leave(retry) for bar in self.findChildren(ApplyBar))
