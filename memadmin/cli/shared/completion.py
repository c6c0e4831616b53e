"""Shell completion. click works out the candidates; this adds what store addresses need.

click's scripts for bash and zsh put a space after `memory-tool:`, and bash splits words at a
colon. So those two shells get scripts of our own, which talk to click in its usual way.
"""

import click
from click import shell_completion
from click.shell_completion import CompletionItem

from memadmin.base.errors import UsageError

_BASH = """\
%(complete_func)s() {
    local line=${COMP_LINE:0:COMP_POINT} type value
    while IFS=, read -r type value; do
        if [[ $type == file ]]; then
            compopt -o default
        else
            COMPREPLY+=("$value")
            [[ $value == *: ]] && compopt -o nospace
        fi
    done < <(COMP_WORDS=$line COMP_CWORD=${line##* } \\
        %(complete_var)s=bash_complete "$1" 2>/dev/null)
    return 0
}
complete -F %(complete_func)s %(prog_name)s
"""

_ZSH = """\
#compdef %(prog_name)s
%(complete_func)s() {
    local type value description
    local -a response
    response=("${(@f)$(COMP_WORDS="${words[*]}" COMP_CWORD=$((CURRENT-1)) \\
        %(complete_var)s=zsh_complete %(prog_name)s 2>/dev/null)}")
    for type value description in $response; do
        if [[ $type == file ]]; then
            compset -P '[a-z0-9-]##:'
            _files
        elif [[ $value == *: ]]; then
            compadd -S '' -- $value
        else
            compadd -- $value
        fi
    done
}
compdef %(complete_func)s %(prog_name)s
"""


class _OrFiles(shell_completion.ShellComplete):
    def get_completions(self, args: list[str], incomplete: str) -> list[CompletionItem]:
        """Offer file names wherever click has nothing to offer."""
        return super().get_completions(args, incomplete) or [CompletionItem(incomplete, "file")]


class _Fish(_OrFiles, shell_completion.FishComplete):
    pass


class _Zsh(_OrFiles, shell_completion.ZshComplete):
    source_template = _ZSH

    def format_completion(self, item: CompletionItem) -> str:
        return f"{item.type}\n{item.value or '_'}\n_"


class _Bash(_Fish):
    """Like fish, our script sends the line as typed, and not bash's idea of its words."""

    source_template = _BASH

    def format_completion(self, item: CompletionItem) -> str:
        return f"{item.type},{item.value}"


def answer(root: click.Command, variable: str, request: str) -> str:
    """Return a shell's script for `SHELL_source`, or the candidates for `SHELL_complete`."""
    shell, _, action = request.partition("_")
    shells = {"bash": _Bash, "zsh": _Zsh, "fish": _Fish}
    if shell not in shells or action not in ("source", "complete"):
        raise UsageError(
            f"{variable} has a value that memadmin does not know",
            hint="Set it to bash_source, zsh_source or fish_source, or unset it.",
        )
    completer = shells[shell](root, {}, "memadmin", variable)
    return completer.source() if action == "source" else completer.complete()
