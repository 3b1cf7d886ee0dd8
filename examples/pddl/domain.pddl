; A van carries one parcel at a time along one-way roads.
(define (domain deliveries)
  (:requirements :strips :typing)
  (:types parcel place)
  (:predicates (road ?from ?to - place) (van-at ?p - place) (at ?x - parcel ?p - place)
               (aboard ?x - parcel) (empty))
  (:action drive
    :parameters (?from ?to - place)
    :precondition (and (van-at ?from) (road ?from ?to))
    :effect (and (not (van-at ?from)) (van-at ?to)))
  (:action load
    :parameters (?x - parcel ?p - place)
    :precondition (and (van-at ?p) (at ?x ?p) (empty))
    :effect (and (not (at ?x ?p)) (not (empty)) (aboard ?x)))
  (:action unload
    :parameters (?x - parcel ?p - place)
    :precondition (and (van-at ?p) (aboard ?x))
    :effect (and (not (aboard ?x)) (empty) (at ?x ?p))))
