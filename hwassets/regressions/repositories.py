"""Reads from the clones that hwassets.toml names the commits that a lab's results need. A clone is never changed."""

import re
from collections.abc import Collection, Iterable, Sequence
from datetime import UTC, datetime
from pathlib import Path

from msgspec.structs import replace

from hwassets.base.errors import HwassetsError
from hwassets.base.keys import fingerprint, slug
from hwassets.base.text import printable
from hwassets.host.git import git
from hwassets.lab.lab import Lab, Transaction
from hwassets.lab.storage.commits import CommitGraph, ancestors, merged
from hwassets.lab.storage.entries import Commit, GitFacts, now
from hwassets.output.printing import warn_once
from hwassets.regressions.settings import RegressionSettings

_HASH = re.compile(r"[0-9a-fA-F]{6,64}")
_TAG = re.compile(r"\w[\w./+-]*", re.ASCII)
_URL = re.compile(r"[a-z+]+://|[\w.-]+@[\w.-]+:")
_LONGEST_SUBJECT = 200


def is_url(repository: str) -> bool:
    return _URL.match(repository) is not None


def clone_of(lab: Lab, repository: str) -> Path:
    """Returns the folder of a repository in the settings. For a URL, that is a mirror which the lab keeps."""
    if not is_url(repository):
        return lab.paths.named(repository).resolve()
    name = re.split("[/:]", repository.rstrip("/"))[-1].removesuffix(".git")
    return lab.paths.cache / "mirrors" / fingerprint(repository) / slug(name)


def clones(lab: Lab) -> dict[Path, str]:
    """Returns those of [regressions] and of the suites, each with what a message calls it. A URL may hold a token."""
    settings = lab.settings()
    named = [*settings.section(RegressionSettings).repositories, *(one.repository for one in settings.suites.values())]
    folders = {clone_of(lab, repository): repository for repository in named if repository}
    return {folder: folder.name if is_url(repository) else repository for folder, repository in folders.items()}


def refresh_commits(lab: Lab) -> None:
    """Stores what the clones have gained since the last ingest, as by a fetch."""
    if clones(lab):
        with lab.transaction():  # every transaction ends with store_commits
            pass


def store_commits(lab: Lab, transaction: Transaction) -> None:
    """Adds to the transaction what the lab's results need, and does not have yet."""
    if clones(lab) and (names := lab.holdings().commit_names):
        stored = transaction.state.graph
        graph = stored.with_facts(transaction.git) if transaction.git else stored
        if news := with_commits(lab, graph, names - stored.stored_names.key_set()).unstored:
            transaction.git = merged(news)


def with_commits(lab: Lab, graph: CommitGraph, names: Collection[str]) -> CommitGraph:
    """Returns the graph with these commits, as far as a clone has them, and with today's main. Stores nothing."""
    settings = lab.settings().section(RegressionSettings)
    for clone, repository in clones(lab).items():
        names = [name for name in names if name not in graph.names]
        try:
            facts = _read(clone, graph, names, settings.main_branches)
        except HwassetsError as error:
            if names:  # or a lab with no clone has all that it needs
                warn_once(f"the repository {repository} of hwassets.toml cannot be read: {error}")
            continue
        if news := graph.news_in(facts):
            graph = graph.with_facts(replace(news, joined=dict.fromkeys(_joining(graph, news), now())))
    return graph


def _joining(graph: CommitGraph, news: GitFacts) -> list[str]:
    """Returns the commits with results that the news put on main."""
    after = graph.with_facts(news)
    # Main reaches further at its tip, or below a commit whose parents were not stored.
    deepened = (commit for commit in news.commits if commit.hash in graph.positions)
    ends = [*(line.below for line in graph.lines), *(commit.parents[0] for commit in deepened)]
    placed = (commit for start in (*news.tips, *ends) for commit in after.first_parents(start, graph.positions)[0])
    return [commit for commit in placed if commit in graph.named]


def _read(folder: Path, graph: CommitGraph, names: Collection[str], main_branches: Sequence[str]) -> GitFacts:
    """`names` are those that the graph lacks."""
    tip, named = main_tip(folder, main_branches), _resolved(folder, names)
    # A clone that was shallow may have gained the parents of a commit that was stored without any.
    is_deeper = _have_parents(folder, graph.loose_ends)
    if tip in graph.positions and not named and not is_deeper:
        return GitFacts()
    wanted = {tip, *named.values()}
    needed = None if is_deeper else _needed_since_head(folder, graph, tip, wanted)
    if needed is None:
        wanted.update(_resolved(folder, filter(None, [graph.last_tip])).values())
        parents = _parents(folder, wanted)
        needed = _needed(tip, wanted | (parents.keys() & set(graph.named)), parents)
    lacking = [commit for commit in needed if commit not in graph.commits or commit in graph.loose_ends]
    return GitFacts(_described(folder, lacking), named, [tip])


def _parents(folder: Path, revisions: Iterable[str]) -> dict[str, list[str]]:
    listing = git(folder, "rev-list", "--parents", "--stdin", stdin="\n".join(revisions))
    return {commit: own for commit, *own in map(str.split, listing.splitlines())}


def _needed_since_head(folder: Path, graph: CommitGraph, tip: str, wanted: set[str]) -> list[str] | None:
    """Does the work of `_needed` without listing all history, or returns None if that takes an older commit."""
    heads = _resolved(folder, (line.head for line in graph.lines))
    if len(heads) != 1:  # a clone that has two lines may connect them
        return None
    parents = _parents(folder, [*wanted, *(f"^{head}" for head in heads)])
    line, off_main, joins = _ways_to_main(tip, wanted, parents)
    is_joined = line[-1] in graph.positions and all(commit in graph.commits for commit in joins.difference(parents))
    # Where dates run backwards, git lists some of the head's own ancestors. Those lead to the root.
    return [*line, *sorted(off_main)] if is_joined and all(map(parents.get, off_main)) else None


def main_tip(folder: Path, main_branches: Sequence[str]) -> str:
    """Of a local branch and origin's, the one that contains the other. If they have parted, origin's."""
    for branch in main_branches:
        refs = [f"refs/remotes/origin/{branch}", f"refs/heads/{branch}"]
        listed = git(folder, "for-each-ref", "--format=%(refname) %(objectname)", *refs)
        commits = dict(map(str.split, listed.splitlines()))
        if tips := [commits[ref] for ref in refs if ref in commits]:
            origins, local = tips[0], tips[-1]
            has_more = origins != local and git(folder, "rev-list", "-1", origins, f"^{local}")
            return origins if has_more else local
    raise HwassetsError(f"it has no branch {' or '.join(main_branches)}; name its own in regressions.main_branches")


def _resolved(folder: Path, names: Iterable[str]) -> dict[str, str]:
    """Returns the commit of each hash or tag that the clone has. A branch's name would mean another one each day."""
    asked = {name: name if _HASH.fullmatch(name) else f"refs/tags/{name}" for name in names if _TAG.fullmatch(name)}
    if not asked:
        return {}
    questions = "".join(f"{revision}^{{commit}}\n" for revision in asked.values())
    answers = git(folder, "cat-file", "--batch-check=%(objectname)", stdin=questions).splitlines()
    return {name: answer for name, answer in zip(asked, answers, strict=True) if _HASH.fullmatch(answer)}


def _have_parents(folder: Path, commits: Collection[str]) -> bool:
    own = _resolved(folder, commits).values()
    return bool(own) and bool(git(folder, "rev-list", "--no-walk", "--min-parents=1", "--stdin", stdin="\n".join(own)))


def _needed(tip: str, wanted: set[str], parents: dict[str, list[str]]) -> list[str]:
    """Returns the wanted commits, what joins them to main, and main's first parents back to the oldest such join."""
    line, off_main, joins = _ways_to_main(tip, wanted, parents)
    oldest = max(index for index, commit in enumerate(line) if commit in joins)
    return [*line[: oldest + 1], *sorted(off_main)]


def _ways_to_main(tip: str, wanted: set[str], parents: dict[str, list[str]]) -> tuple[list[str], set[str], set[str]]:
    """Returns main's first parents from the tip down, the commits between them and the wanted ones, and the joins.

    The *joins* are the wanted commits and the parents of those between.
    """
    line = [tip]
    while parents.get(line[-1]):
        line.append(parents[line[-1]][0])
    off_main = ancestors(wanted, parents.get, set(line))
    return line, off_main, wanted.union(*(parents[commit] for commit in off_main))


def _described(folder: Path, commits: Collection[str]) -> list[Commit]:
    if not commits:
        return []
    form = "--format=%x00%H%x00%P%x00%ct%x00%s"
    text = git(folder, "rev-list", "--no-walk", "--encoding=UTF-8", form, "--stdin", stdin="\n".join(commits))
    rows = (line.split("\0", 4)[1:] for line in text.split("\n") if line.startswith("\0"))
    return [
        Commit(commit, parents.split(), _time(seconds), printable(subject)[:_LONGEST_SUBJECT], folder.name)
        for commit, parents, seconds, subject in rows
    ]


def _time(seconds: str) -> datetime:
    return datetime.fromtimestamp(int(seconds or 0), UTC).replace(tzinfo=None)
