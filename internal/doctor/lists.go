package doctor

import "slices"

func where[T any](all []T, match func(T) bool) (some []T) {
	for _, one := range all {
		if match(one) {
			some = append(some, one)
		}
	}
	return some
}

// every says whether all elements match. It is true for an empty slice.
func every[T any](all []T, match func(T) bool) bool {
	return !slices.ContainsFunc(all, func(one T) bool { return !match(one) })
}

// groupBy keeps the order in which keys first come.
func groupBy[T any, K comparable](all []T, keyOf func(T) K) (groups [][]T) {
	at := map[K]int{}
	for _, one := range all {
		key := keyOf(one)
		if _, seen := at[key]; !seen {
			at[key], groups = len(groups), append(groups, nil)
		}
		groups[at[key]] = append(groups[at[key]], one)
	}
	return groups
}
