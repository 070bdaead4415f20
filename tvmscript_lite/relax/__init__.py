"""What is known about Relax apart from its text: its operators and the rules of its types."""
