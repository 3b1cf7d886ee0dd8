# yaml-language-server: $schema=schemas/case.json
title: Office move
task: Plan the move of our 40-person company to a new office across town.
context: The lease ends in ten weeks. We have a small server room, and customers phone us all day.
constraints:
  - Phones may be down for two hours at most.
  - The budget is 30,000 euros.
