from murphy.cli import main

main(prog_name="murphy")
