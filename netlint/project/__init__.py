"""What surrounds a config: settings, discovery, the baseline, suppression comments and git revisions."""
