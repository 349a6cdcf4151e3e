from datetime import UTC, datetime

import pytest

from bot.corpus.sync import resync_all, sync_location
from knowledge.readers import publication


def test_page_that_becomes_a_draft_is_removed_and_named_at_each_sync(database, docs_directory, stored_audiences):
    sync_location(database, str(docs_directory), public=True)
    (docs_directory / "index.md").write_text("+++\ndraft = true\n+++\nouter")
    for _ in range(2):
        [item] = resync_all(database)[0].skipped
        assert (item.address, item.reason) == (str(docs_directory / "index.md"), "it is not published (draft is true)")
        assert stored_audiences() == {"inner": "public"}


def test_publication_dates_apply_to_unchanged_files(database, docs_directory, stored_audiences, monkeypatch):
    (docs_directory / "index.md").write_text("---\nexpiryDate: 2900-01-01\n---\nold")
    (docs_directory / "inner" / "index.md").write_text("---\npublishDate: 2900-01-01\n---\nnew")
    sync_location(database, str(docs_directory), public=True)
    assert stored_audiences() == {"old": "public"}

    class FutureDatetime(datetime):
        @classmethod
        def now(cls, tz=UTC):
            return datetime(2901, 1, 1, tzinfo=tz)

    monkeypatch.setattr(publication, "datetime", FutureDatetime)
    resync_all(database)
    assert stored_audiences() == {"new": "public"}


def test_restricted_content_is_ingested_only_for_the_team(database, tmp_path, stored_audiences):
    (directory := tmp_path / "help").mkdir()
    (directory / "page.md").write_text("---\nvisibility: internal\n---\npage")
    (directory / "faq.csv").write_text("question,answer,audience\nA?,open,\nB?,row,Agents")
    (directory / "articles.csv").write_text("title,body,user_segment_id,draft\nA,article,7,false\nB,draft,7,true")
    for is_public in (False, True, False):
        sync_location(database, str(directory), public=is_public)
        team_audiences = dict.fromkeys(("page", "open", "row", "article"), "team")
        assert stored_audiences() == ({"open": "public"} if is_public else team_audiences)


@pytest.mark.parametrize(
    "files",
    [
        {"_drafts/a.md": "Secret"},
        {"sale/_index.md": "---\ncascade:\n  draft: true\n---\nSecret", "sale/prices/a.md": "Secret"},
    ],
)
def test_files_in_unpublished_directory_are_skipped(database, docs_directory, stored_audiences, files):
    for name, text in files.items():
        (docs_directory / name).parent.mkdir(parents=True)
        (docs_directory / name).write_text(text)
    report = sync_location(database, str(docs_directory), public=True)
    assert len(report.skipped) == len(files)
    assert stored_audiences().keys() == {"outer", "inner"}
