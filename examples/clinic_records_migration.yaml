title: Clinic records migration
task: Move a group of family practices from paper files and an old desktop database to a hosted health record system.
context: |
  Three sites, 11 doctors, 9 nurses and 14 reception staff serve 21,000 patients. The old database holds
  appointments and prescriptions since 2009; notes and letters are on paper. About 6% of patients seem to have
  two records. The old system's support ends in nine months.
constraints:
  - No site closes for more than one working day.
  - Allergies and current medication must be checked by a clinician before a record goes live.
  - The budget for temporary staff is 60,000 euros.
