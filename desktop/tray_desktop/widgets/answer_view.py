"""The widget in which an answer is read."""

import re
from textwrap import indent

from PySide6.QtCore import QEvent, QRegularExpression, QTimer, QUrl
from PySide6.QtGui import (
    QDesktopServices,
    QTextBlockFormat,
    QTextCharFormat,
    QTextCursor,
    QTextDocument,
    QTextFrameFormat,
    QTextTable,
)
from PySide6.QtWidgets import QApplication, QTextBrowser

from mcp_host.formatting.safe_markdown import is_web_address
from mcp_host.models.question import Source
from tray_desktop.widgets import theme

_MARKER = QRegularExpression(r"\[(web:)?\d+\]")
# Qt lays a table out whole and slowly, so rows past these are shown as plain text.
_LONG_TABLE = re.compile(r"((?:^\|.*\n){32})((?:\|.*\n?)+)", re.MULTILINE)
_IMAGE = "\ufffc"
# Laying out more would stall the window. Copy and Export have it all.
_LONGEST_SHOWN = 60_000


class AnswerView(QTextBrowser):
    """Shows Markdown from the web, with no HTML or images. Only http(s) links open."""

    def __init__(self) -> None:
        super().__init__(openLinks=False)
        self.setAccessibleName("Answer")
        self.anchorClicked.connect(_open)
        self._document: QTextDocument | None = None
        self._content: tuple[str, tuple[Source, ...]] | None = None
        self._link_colour = QApplication.palette().link().color()

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        # A document keeps the link colour that it was built with.
        if event.type() is QEvent.Type.PaletteChange:
            QTimer.singleShot(0, self, self._follow_palette)

    def _follow_palette(self) -> None:
        before, self._link_colour = self._link_colour, QApplication.palette().link().color()
        if self._content and before != self._link_colour:
            self.show_markdown(*self._content)

    def show_markdown(self, markdown: str, sources: tuple[Source, ...] = ()) -> None:
        self._content = (markdown, sources)
        if len(markdown) > _LONGEST_SHOWN:
            markdown = markdown[:_LONGEST_SHOWN] + "\n\n*Copy or export it to read the rest.*"
        markdown = _LONG_TABLE.sub(
            lambda table: f"{table[1]}\n{indent(table[2], '    ')}", markdown
        )
        # Built apart from the view, which would load an image as soon as it laid it out.
        document = QTextDocument(self)
        document.setUndoRedoEnabled(False)
        document.setLayoutEnabled(False)
        document.setDefaultFont(self.font())
        document.setDocumentMargin(14)
        document.setIndentWidth(18)
        features = QTextDocument.MarkdownFeature
        document.setMarkdown(markdown, features.MarkdownDialectGitHub | features.MarkdownNoHTML)
        edits = QTextCursor(document)
        edits.beginEditBlock()
        while not (image := document.find(_IMAGE)).isNull():
            image.insertText("(image)", QTextCharFormat())
        self._link_citations(document, {str(source.id): source.url for source in sources})
        _add_spacing(document)
        edits.endEditBlock()
        document.setLayoutEnabled(True)
        self.setDocument(document)
        if self._document:
            self._document.deleteLater()
        self._document = document

    def _link_citations(self, document: QTextDocument, urls: dict[str, str]) -> None:
        cursor = QTextCursor(document)
        while not (cursor := document.find(_MARKER, cursor)).isNull():
            url = urls.get(cursor.selectedText().strip("[web:]"), "")
            is_code = (
                cursor.charFormat().fontFixedPitch() or cursor.blockFormat().nonBreakableLines()
            )
            if is_web_address(url) and not is_code:
                link = cursor.charFormat()
                link.setAnchor(True)
                link.setAnchorHref(url)
                link.setForeground(self._link_colour)
                cursor.insertText(cursor.selectedText().replace("web:", ""), link)


def _add_spacing(document: QTextDocument) -> None:
    """Space out the lines and flatten the tables' borders, for easier reading."""
    everything = QTextCursor(document)
    everything.select(QTextCursor.SelectionType.Document)
    spaced = QTextBlockFormat()
    spaced.setLineHeight(3, QTextBlockFormat.LineHeightTypes.LineDistanceHeight.value)
    everything.mergeBlockFormat(spaced)
    for frame in document.rootFrame().childFrames():
        if isinstance(frame, QTextTable):
            look = frame.format()
            look.setBorderBrush(theme.colour("outline"))
            look.setBorderStyle(QTextFrameFormat.BorderStyle.BorderStyle_Solid)
            look.setCellPadding(5)
            look.setTopMargin(8)
            look.setBottomMargin(8)
            frame.setFormat(look)


def _open(url: QUrl) -> None:
    if is_web_address(url.toString()):
        QDesktopServices.openUrl(url)
