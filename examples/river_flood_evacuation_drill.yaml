title: River flood evacuation drill
task: Plan and run a full evacuation drill for the riverside district of a town, and turn what it shows into a revised flood plan.
context: |
  The district has 4,200 residents, a primary school and a care home with 48 beds. Only two roads lead out, and
  the lower one floods first. The river gauge upstream gives about five hours of warning. The last drill was
  eleven years ago; a quarter of the residents have moved in since.
constraints:
  - The drill takes place before the rainy season, in 14 weeks.
  - Ambulance and fire cover for real emergencies must not drop.
  - Care home residents are not moved; volunteers stand in for them.
