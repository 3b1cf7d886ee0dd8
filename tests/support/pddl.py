"""PDDL tasks for the tests."""

from slow_thinker.puzzles.pddl import Pddl

BLOCKS = """(define (domain blocks) (:requirements :strips)
  (:predicates (on ?x ?y) (low ?x) (clear ?x) (held ?x) (free))
  (:action pick-up :parameters (?x) :precondition (and (clear ?x) (low ?x) (free))
    :effect (and (held ?x) (not (clear ?x)) (not (low ?x)) (not (free))))
  (:action put-down :parameters (?x) :precondition (held ?x)
    :effect (and (clear ?x) (low ?x) (free) (not (held ?x))))
  (:action stack :parameters (?x ?y) :precondition (and (held ?x) (clear ?y))
    :effect (and (on ?x ?y) (clear ?x) (free) (not (held ?x)) (not (clear ?y))))
  (:action unstack :parameters (?x ?y) :precondition (and (on ?x ?y) (clear ?x) (free))
    :effect (and (held ?x) (clear ?y) (not (on ?x ?y)) (not (clear ?x)) (not (free)))))"""


def blocks_task(start, goal, **settings):
    """`start` and `goal` say what each block is on."""

    def facts(state):
        return " ".join(f"(low {x})" if y == "table" else f"(on {x} {y})" for x, y in state.items())

    clear = " ".join(f"(clear {block})" for block in start if block not in start.values())
    problem = f"""(define (problem towers) (:domain blocks) (:objects {" ".join(start)})
      (:init (free) {facts(start)} {clear}) (:goal (and {facts(goal)})))"""
    return Pddl(domain=BLOCKS, problem=problem, **settings)


def with_a_hand(start, moves):
    state = dict(start)
    for block, target in moves:
        yield f"(pick-up {block})" if state[block] == "table" else f"(unstack {block} {state[block]})"
        yield f"(put-down {block})" if target == "table" else f"(stack {block} {target})"
        state[block] = target
