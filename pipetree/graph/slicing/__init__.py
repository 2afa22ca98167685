"""From a query and the changed rows of its parents to the slices that those can touch.

A slice is always recomputed by the user's own query under a filter. So all that has to be right here is that no touched
slice is missed. Filters and all join conditions but equalities are therefore left out, which can only add slices.
"""
