"""What people and other programs do between two runs. Each does nothing where it has nothing to act on."""

from collections.abc import Callable

from pipetree.storage.files import FileFacts
from pipetree_fakes.history import Row
from pipetree_fakes.promises import FEED, WHOLE
from pipetree_fakes.site import Site
from pipetree_fakes.source import File
from pipetree_fakes.table import FakeTable


def run_in_dev(site: Site) -> None:
    site.use("dev")
    site.run()
    site.use("prod")


def restore(site: Site) -> None:
    table = _some_table(site)
    if versions := range(max(table.first_restorable, table.first_logged), len(table.states) - 1):
        table.restore(site.draw.choice(versions), site.fake.runtime.now())
        site.allowed.resized.clear()
        # Rows that were rolled back and come back by a second RESTORE have lost their rejected rows.
        site.allowed.may_reject_again |= site.fake.engine.reached["a table is restored"] > 0
        site.allowed.may_refuse |= table.first_logged > 0
        site.note("a table is restored")


def put_back_older_records(site: Site) -> None:
    if site.backups:
        site.records.folders = site.backups.pop(site.draw.randrange(len(site.backups)))
        site.allow_for_old_records()
        site.note("older records are put back")


def lose_records(site: Site) -> None:
    if site.records.folders:
        site.records.folders = {}
        site.allow_for_old_records()
        site.note("the records are lost")


def delete_the_folder(site: Site) -> None:
    if (table := _some_table(site)).states:
        table.drop()
        site.allowed.may_reject_again = True
        site.allowed.resized.clear()
        site.note("a table's folder is deleted" + (" after a failed run" if site.has_failed else ""))


def forbid_init(site: Site) -> None:
    site.allow_init = not site.allow_init
    site.note("allow_init is switched")


def widen_the_path(site: Site) -> None:
    if site.source.folder != "in":
        site.source.folder = "in"
        site.source.write("in/2025/0.csv")
        site.note("the path is widened")


def move_the_project(site: Site) -> None:
    site.source.project = f"/moved{site.source.project}"
    site.note("the project is moved")


def make_or_fill_an_empty_file(site: Site) -> None:
    files = site.source.files
    if empty := [path for path, file in files.items() if file.number is None]:
        site.source.write(empty[0])
        site.note("an empty file is filled")
    else:
        files[f"in/2026/empty{site.fake.runtime.now()}.csv"] = File(
            None, FileFacts(0, site.fake.runtime.now())
        )


def resize_a_taken_file(site: Site) -> None:
    stored = {row.number for row in site.fake.stored(FEED).rows}
    taken = [path for path, file in site.source.files.items() if file.number in stored]
    if taken and site.nodes[0].feed == "stream":
        file = site.source.files[path := site.draw.choice(taken)]
        site.source.files[path] = file._replace(facts=FileFacts(file.facts.size + 1, site.fake.runtime.now()))
        if not site.allowed.may_refuse:
            site.allowed.resized.add(path)
        site.note("a taken file changes its size")


def archive_a_taken_file(site: Site) -> None:
    if stored := [row.number for row in site.fake.stored(FEED).rows if row.number in site.source.numbers()]:
        site.withdraw({stored[-1]})
        site.allowed.resized.clear()
        # A pending batch may now lack it.
        site.allowed.may_refuse |= site.has_failed
        site.allowances["dev"].may_refuse = True
        site.note("a taken file is archived")


def add_a_column(site: Site) -> None:
    site.fake.columns += 1
    site.note("the source gains a column")


def append_as_another_writer(site: Site) -> None:
    if (table := site.fake.stored(FEED)).states:
        row = Row(0, -len(table.states))
        table.commit(table.state._replace(rows=(*table.rows, row)), site.fake.runtime.now())
        site.note("another writer appends")


def delete_as_another_writer(site: Site) -> None:
    table = site.fake.stored(FEED)
    if table.rows:
        # Without the history of its key, or a row that it replaced would be current again.
        keys, number = (
            site.fake.keys if site.nodes[0].strategy != "append" else None,
            site.draw.choice(table.rows).number,
        )
        gone = {
            row.number
            for row in table.rows
            if row.number == number or (keys and (row.number - number) % keys == 0)
        }
        rows = tuple([row for row in table.rows if row.number not in gone])
        table.commit(table.state._replace(rows=rows), site.fake.runtime.now(), edits_rows=True)
        site.allowed.may_lack |= {each for each in gone if each >= 0}
        site.allowed.may_refuse |= table.first_logged > 0
        site.note("another writer deletes")


def compact_and_vacuum(site: Site) -> None:
    if (table := site.fake.stored(FEED)).states:
        table.commit(table.state, site.fake.runtime.now())
        table.first_restorable = len(table.states) - 1
        site.note("a table is compacted and vacuumed")


def clean_up_the_log(site: Site) -> None:
    """Where that hides commits, a delete cannot be told from a RESTORE."""
    if (table := site.fake.stored(FEED)).states:
        table.first_logged = len(table.states) - 1
        reached = site.fake.engine.reached
        site.allowed.may_refuse |= bool(reached["a table is restored"] or reached["another writer deletes"])
        site.allowed.may_refuse |= site.has_failed
        site.note("Delta cleans up a table's log")


def _some_table(site: Site) -> FakeTable:
    return site.fake.stored(WHOLE if len(site.nodes) > 1 and site.draw.random() < 0.3 else FEED)


EVENTS: tuple[Callable[[Site], None], ...] = (
    run_in_dev,
    restore,
    put_back_older_records,
    lose_records,
    delete_the_folder,
    forbid_init,
    widen_the_path,
    move_the_project,
    make_or_fill_an_empty_file,
    resize_a_taken_file,
    archive_a_taken_file,
    add_a_column,
    append_as_another_writer,
    delete_as_another_writer,
    compact_and_vacuum,
    clean_up_the_log,
    Site.adopt,
)
