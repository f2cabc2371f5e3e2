"""Experiment 1: do networks that learn the same thing end up in the same place?"""
