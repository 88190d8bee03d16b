"""May this visitor enter now?"""
