import json
import re

from tests.support.commands import ROOT
from tests.support.machines import remember, texts, write
from tests.support.runbooks import run_runbook

RUNBOOK = "sync-your-machines.md"


def test_sync_your_machines(new_machine, tmp_path):
    laptop, desktop = machines = new_machine("ada"), new_machine("lovelace")
    memories = laptop.clone("code/studio"), desktop.clone("studio", "https://github.com/ada/studio")
    for machine, memory in zip(machines, memories, strict=True):
        remember(memory, machine.home.name, "A note")
        write(machine.home / ".claude/CLAUDE.md", f"Call me {machine.home.name}")
    desktop.hub.parent.rmdir()
    desktop.hub.parent.symlink_to(laptop.hub.parent)
    text = (ROOT / "runbooks" / RUNBOOK).read_text(encoding="utf-8")
    [settings] = re.findall(r"```json\n(.*?)```", text, flags=re.DOTALL)
    hook = json.loads(settings)["hooks"]["SessionEnd"][0]["hooks"][0]["command"]
    # After the set-up on the laptop, a session ends there. Then cron's line runs there too.
    afterwards = f"""
        echo Later > {memories[0]}/later.md; sh -c '{hook}'
        sh -c "$(cut -d ' ' -f 6- {tmp_path}/crontab)"
    """
    typed = {
        "## On the desktop": f"```sh\nHOME={desktop.home}\n```",
        "## On each machine": f"```sh\nHOME={laptop.home}\n```",
        "| The script exits": f"```sh\n{afterwards}\n```\n",
    }
    laptop.use()

    crontab = f'crontab() {{ [ "$1" = - ] && cat > {tmp_path}/crontab; }}'
    run_runbook("sync-your-machines.md", before=crontab, typed=typed)

    desktop.sync().expect(0)
    for machine, memory in zip(machines, memories, strict=True):
        assert list(texts(memory)) == ["MEMORY.md", "ada.md", "later.md", "lovelace.md"]
        instructions = {each.read_text() for each in machine.home.glob(".claude/CLAUDE*.md")}
        assert instructions == {"Call me ada", "Call me lovelace"}
