"""Adds the built-in domains and a lab's plugins up to one catalog. A plugin that is broken is left out, alone."""

import fnmatch
import sys
from dataclasses import replace
from functools import cache, lru_cache
from importlib.machinery import PathFinder
from pathlib import Path

from hwassets.base.errors import UsageError
from hwassets.base.release import built_in_modules
from hwassets.lab.catalog.rules import check_plugin
from hwassets.lab.folder.paths import LabPaths
from hwassets.lab.folder.settings import Settings, load_plugin_settings
from hwassets.plugins import Domain
from hwassets.plugins.catalog import Catalog
from hwassets.plugins.guards import guarded
from hwassets.plugins.loader import Plugin, cause_of, installed_plugins, load_domain, load_plugin


@cache
def built_in_catalog() -> Catalog:
    """A domain with a publish hook serves all the others, so its checks and settings are listed first."""
    domains = [load_domain(module) for module in built_in_modules("domain")]
    domains.sort(key=lambda domain: (domain.publish_hook is None, -domain.reader_priority))
    return Catalog(tuple(domains))


def load_catalog(paths: LabPaths) -> Catalog:
    """The built-in domains, then the installed plugins, then those that the lab's settings name."""
    try:
        settings = load_plugin_settings(paths.settings)
    except UsageError:  # whatever needs the settings reports this
        settings = Settings()
    plugins = [_load(name, paths, settings) for name in dict.fromkeys([*installed_plugins(), *settings.plugins])]
    return _with_plugins(tuple(plugins))


def _load(name: str, paths: LabPaths, settings: Settings) -> Plugin:
    is_file = name.endswith(".py")
    file = paths.named(name) if is_file else _module_file(name.partition(":")[0])
    if file and (folder := _intake_folder(file, paths, settings)):
        return Plugin(name, error=f"it lies in {folder}, and a file that arrives by ingest is never run; move it out")
    return load_plugin(name, file, is_file)


def _module_file(name: str) -> Path | None:
    """Finds a module on Python's path without running it or its packages."""
    search, file = list(sys.path), None
    for part in name.split("."):
        spec = PathFinder.find_spec(part, search)
        if spec is None:
            return file
        file = Path(spec.origin) if spec.origin and Path(spec.origin).is_file() else file
        search = [str(Path(folder, part)) for folder in search if Path(folder, part).is_dir()]
    return file


def _intake_folder(file: Path, paths: LabPaths, settings: Settings) -> Path | None:
    """The folder through which the lab would take this file in, if there is one."""
    watched = [
        paths.named(folder.path)
        for folder in settings.watch
        if any(fnmatch.fnmatch(file.name, pattern) for pattern in folder.include)
    ]
    places = [file.resolve(), *(parent.resolve() for parent in file.parents if ".." not in file.parts)]
    folders = (paths.inbox, paths.store, paths.exports, *watched)
    return next((folder for folder in folders if any(p.is_relative_to(folder.resolve()) for p in places)), None)


@lru_cache(maxsize=8)
def _with_plugins(plugins: tuple[Plugin, ...]) -> Catalog:
    domains, outcomes = built_in_catalog().domains, list[Plugin]()
    loaded: dict[Domain | None, Domain | None] = {None: None}
    for plugin in plugins:
        try:
            if plugin.domain and plugin.domain not in loaded:  # one that is installed may be named too
                domain = guarded(plugin.domain, plugin.name)
                check_plugin(domain, Catalog(domains, tuple(outcomes)))
                domains, loaded[plugin.domain] = (*domains, domain), domain
            outcomes.append(replace(plugin, domain=loaded[plugin.domain]))
        except Exception as error:
            outcomes.append(replace(plugin, domain=None, error=cause_of(error)))
    return Catalog(domains, tuple(outcomes))
