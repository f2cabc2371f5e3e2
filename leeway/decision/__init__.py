"""Experiment 2: how much chaos can a network bear and still answer to evidence?"""
