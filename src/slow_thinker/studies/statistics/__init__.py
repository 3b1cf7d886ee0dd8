"""From a study's runs to its findings."""
