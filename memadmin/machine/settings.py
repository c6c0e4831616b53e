"""The stores that the settings file adds to `machine:`, and the names that it gives to projects."""

from collections.abc import Mapping
from dataclasses import replace

from memadmin.base.errors import UsageError
from memadmin.config import settings_file
from memadmin.config.settings_file import MachineSettings
from memadmin.kinds.registry import Address, parse_address
from memadmin.machine.remotes import is_a_path, name_of_remote
from memadmin.model.store_names import store_name


def added_stores(settings: MachineSettings) -> dict[str, Address]:
    """Return each one's address, by its name in `machine:`."""
    stores = {}
    for name, text in settings.add.items():
        where = f"{name} in [machine.add]"
        try:
            address = parse_address(text)
            is_here = address.kind.is_path and address.kind.format and address.path
        except UsageError as error:
            raise settings_file.invalid(
                settings.file, f"{where}: {error.message}", error.hint
            ) from None
        if not is_here or address.place.startswith("#"):
            problem = f"{where} is not the path of one store on this machine"
            raise settings_file.invalid(
                settings.file, problem, 'Write it as "memory-tool:~/notes".'
            )
        if not address.path.is_absolute():
            address = replace(address, place=f"{settings.file.parent}/{address.place}")
        stores[store_name(address.kind.name, name)] = address
    return stores


def project_names(settings: MachineSettings) -> Mapping[str, str]:
    """Return the name of each project, by its remote, or by its path if it has none."""
    for own, name in settings.projects.items():
        for remote in {own, name} - ({own} if is_a_path(own) else set()):
            if is_a_path(remote) or name_of_remote(f"https://{remote}") != remote:
                raise settings_file.invalid(
                    settings.file,
                    "[machine.projects] has something that is not the name of a remote",
                    'Write each as a store\'s name has it after the @: "github.com/ada/studio".',
                )
    return settings.projects
