"""What a person calls a run, its status and its stages."""

from bokgi.app.runs import studied_name
from bokgi.lib.records.run_history import RunSummary
from bokgi.lib.text.words import Words
from bokgi.web.request_context import RequestContext

# The stages that one agent has, by the start of their names.
AGENT_STAGES = {
    "request.packages/": "web.stage_preparing",
    **dict.fromkeys(("package.", "research.ask.", "brief.ask.", "retro.ask."), "web.stage_judging"),
    **dict.fromkeys(
        ("verdict.", "research.reported/", "research.turn/", "brief.view/", "retro.stage/"), "web.stage_answered"
    ),
}


def status_word(status: str, words: Words) -> str:
    return words(f"web.status_{status}")


def run_name(run: RunSummary, context: RequestContext) -> str:
    """Returns what the run is of, with its date, and with its attempt after the first."""
    words = context.words
    if run.kind == "brief":
        what = words(f"web.{run.strategy}")
    elif run.kind == "research":
        team = words.text(f"choice.{run.strategy}") or run.strategy
        what = words("web.run_research", stock=studied_name(context.desk, run.stock or ""), team=team)
    else:
        what = words(f"web.run_{run.kind}", strategy=run.strategy)
    return words("web.run_again" if run.attempt > 1 else "web.run_name", what=what, date=run.date, attempt=run.attempt)


def agent_name(agent: str, words: Words) -> str:
    """Returns the name of a gate, an analyst or a writer."""
    if words.text(f"word.{agent.upper()}") and agent[1:].isdecimal():
        return words.word(agent.upper())
    keys = (f"web.agent_{agent}", f"term.{agent}_voice", f"term.{agent}", f"focus.{agent}")
    return next(filter(None, map(words.text, keys)), agent.replace("_", " "))


def stage_name(stage: str, words: Words) -> str:
    """Returns what is done in the stage of this name in the journal."""
    for start, key in AGENT_STAGES.items():
        if stage.startswith(start):
            agent = next((part for part in stage.removeprefix(start).split("/") if not part.isdecimal()), "")
            return words(key, agent=agent_name(agent, words))
    step = stage.partition("/")[0]
    keys = (f"web.stage_{step.replace('.', '_')}", f"web.stage_{step.partition('.')[2]}", "web.stage_other")
    return next(filter(None, map(words.text, keys)))
