"""Learning from agents: FAQ candidates, labelled questions and knowledge gaps."""
