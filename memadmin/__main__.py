from memadmin.cli.main import run

run()
