"""Upload every built-in model to the Hub, each as its own repo."""

import argparse

from ctlgan_hub.commands import push


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("org", metavar="ORG", help="an organisation or a user; the repos are ORG/ctlgan-NAME")
    push.add_version_flags(parser)


def run(flags: argparse.Namespace) -> None:
    from ctlgan_hub.pipelines.publish import publish

    for version in publish(flags.org, tag=flags.tag, private=not flags.public):
        print(version, flush=True)
