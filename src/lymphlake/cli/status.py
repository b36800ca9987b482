"""`lymphlake status`."""

import typer

from lymphlake.cli.options import LakeOption, open_lake


def status(context: typer.Context, lake: LakeOption = None) -> None:
    """Show the cohorts, their slides and failures, and what is stale.

    Example: lymphlake status
    """
    from lymphlake.cli.printing import print_cohort, print_results
    from lymphlake.pipeline import inbox
    from lymphlake.pipeline.staleness import kept_versions, stale_cohort, stale_models

    opened = open_lake(context, lake)
    loaded, present = set(opened.query("from cohorts").cohort), set(inbox.cohorts(opened))
    print(f"{opened.root}: {len(loaded)} cohorts, commit {opened.manifest().commit}")
    for cohort in sorted(loaded | present):
        if cohort in loaded:
            print_cohort(opened, cohort, ["error"])
        else:
            print(f"{cohort}: in the inbox")
        for reason in (*kept_versions(opened, cohort), *(stale_cohort(opened, cohort) if cohort in present else ())):
            print(f"  stale: {reason}")
    for reason in stale_models(opened):
        print(f"stale: {reason}")
    print_results(opened, opened.query("select distinct analysis from model_fits").analysis.tolist())
