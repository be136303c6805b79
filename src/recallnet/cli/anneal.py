"""`anneal`."""

from argparse import Namespace

from recallnet.cli.pictures import output_path, write_png
from recallnet.cli.scheduler import executor
from recallnet.cli.show import count, report, share_bar
from recallnet.ising.annealing import anneal
from recallnet.ising.problem import Problem

_VALUE_NAMES = {"graph": "Cut", "qubo": "Value", "ising": "Energy"}
_SHOWN_UNITS = 24


def run_anneal(args: Namespace) -> None:
    """Solve the problem in a file, and report the result in the problem's own terms."""
    plot = args.plot and output_path(args.plot, "anneal.png", args)
    problem = Problem.read(args.file, form=args.form, maximize=args.maximize, layout=args.layout, header=args.header)
    with executor(args) as pool, share_bar("annealing") as bar:

        def advance(done: float, energy: float) -> None:
            bar.set_postfix_str(f"best {problem.value(energy):.10g}", refresh=False)
            bar.update(done - bar.n)

        result = anneal(
            problem.model,
            chains=args.chains,
            sweeps=args.sweeps,
            time_limit=args.time_limit,
            target=None if args.target is None else problem.value(args.target),
            progress=advance,
            seed=args.seed,
            executor=pool,
        )
    value = problem.value(result.energy)
    state = problem.solution(result.state).tolist()
    summary = {
        "value": int(value) if value.is_integer() else value,
        "energy": result.energy,
        "state": state,
        "form": problem.form,
        "maximized": problem.maximised,
        "chains": len(result.states),
        "sweeps": result.sweeps,
        "seconds": result.seconds,
        "stopped": result.stopped,
    }
    is_cut_short = len(state) > _SHOWN_UNITS
    lines = [
        f"{_VALUE_NAMES[problem.form]} {value:.12g} ({'maximised' if problem.maximised else 'minimised'})",
        f"{count(len(result.states), 'chain')}, {count(result.sweeps, 'sweep')}, "
        f"{result.seconds:.2f} s; stopped by: {result.stopped}",
        f"State: {' '.join(map(str, state[:_SHOWN_UNITS]))}" + (" ... (--json has it all)" if is_cut_short else ""),
    ]
    if problem.names:
        summary["nodes"] = problem.names
        lines.append(f"Nodes: {' '.join(problem.names[:_SHOWN_UNITS])}" + (" ..." if is_cut_short else ""))
    if plot:
        summary["picture"] = str(write_png(result.plot(), plot, args))
        lines.append(f"Wrote {plot}")
    report(args, summary, lines)
