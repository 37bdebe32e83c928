"""A suite's repository: which commits a user means, and private checkouts of them. The user's clone is only read."""

from contextlib import suppress

from hwassets.base.errors import HwassetsError, UsageError, excerpt
from hwassets.base.masking import masked
from hwassets.base.text import printable
from hwassets.host.git import git, git_in_own_clone
from hwassets.host.jobs import Job
from hwassets.lab.lab import Lab
from hwassets.regressions.repositories import clone_of, is_url, main_tip
from hwassets.regressions.settings import RegressionSettings


class Repository:
    def __init__(self, lab: Lab, stated: str) -> None:
        self._lab, self._stated = lab, stated
        self._mains = lab.settings().section(RegressionSettings).main_branches
        self.folder = clone_of(lab, stated)

    def fetch(self) -> None:
        """Brings the lab's mirror of a URL up to date. A user's own clone is left as it is."""
        if is_url(self._stated):
            self.folder.mkdir(parents=True, exist_ok=True)
            with self._lab.lock("mirrors"):
                git_in_own_clone(self.folder, "init", "--quiet", "--bare")
                wanted = "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"
                git_in_own_clone(self.folder, "fetch", "--quiet", "--prune", "--", self._stated, *wanted)

    def tip(self) -> str:
        try:
            return main_tip(self.folder, self._mains)
        except HwassetsError as error:
            raise UsageError(f"the repository {masked(self._stated)} cannot be used: {error}") from error

    def commit(self, revision: str) -> str:
        """Returns the full hash. A main branch may be origin's, and `main` also stands for one of another name."""
        tip = self.tip()
        if revision in ("main", *self._mains):
            with suppress(HwassetsError):
                return main_tip(self.folder, [revision])
            if revision == "main":
                return tip
        try:
            return git(
                self.folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}"
            ).strip()
        except HwassetsError:
            raise UsageError(f"{masked(self._stated)} has no commit {excerpt(revision)}") from None

    def commits(self, revision: str) -> list[str]:
        """Takes one commit or a range A..B, and returns the commits, oldest first."""
        start, is_range, end = revision.partition("..")
        if not is_range:
            return [self.commit(revision)]
        if not (found := self.between(self.commit(start or "HEAD"), self.commit(end or "HEAD"))):
            raise UsageError(f"{excerpt(revision)} holds no commit; write the older one first")
        return found

    def between(self, start: str | None, end: str) -> list[str]:
        """Returns the first parents that lead from `start` to `end`, without `start`, oldest first."""
        return git(
            self.folder, "rev-list", "--first-parent", "--reverse", end, *([f"^{start}"] if start else [])
        ).split()

    def parent(self, commit: str) -> str | None:
        return next(iter(git(self.folder, "log", "-1", "--format=%P", commit).split()), None)

    def merge_base(self, one: str, other: str) -> str:
        try:
            return git(self.folder, "merge-base", one, other).strip()
        except HwassetsError:
            raise UsageError(
                f"{masked(self._stated)} does not connect {one[:7]} with {other[:7]}; if it is shallow, deepen it"
            ) from None

    def subject(self, commit: str) -> str:
        return printable(git(self.folder, "log", "-1", "--encoding=UTF-8", "--format=%s", commit).strip())[:200]

    def has_uncommitted_changes(self) -> bool:
        is_bare = git(self.folder, "rev-parse", "--is-bare-repository").strip() == "true"
        return not is_bare and bool(git(self.folder, "status", "--porcelain", "--untracked-files=no"))

    def check_out(self, commit: str, job: Job, place: str) -> None:
        """Gives the job a clone of one commit, which needs no other folder.

        Unlike an archive, it has the files marked export-ignore, and a .git for a build that asks for the version.
        """
        source = git(self.folder, "rev-parse", "--path-format=absolute", "--git-common-dir").removesuffix("\n")
        with self._lab.store.staging() as staging:
            (clone := staging.scratch()).mkdir()
            git_in_own_clone(clone, "init", "--quiet", "--template=")
            git_in_own_clone(clone, "-c", "protocol.version=2", "fetch", "--quiet", "--depth=1", "--", source, commit)
            git_in_own_clone(clone, "checkout", "--quiet", "--detach", commit)
            job.put(clone, place)
