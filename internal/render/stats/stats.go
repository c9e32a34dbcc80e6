// Package stats has moved to internal/stats.
package stats

import "github.com/tfrepl/tfrepl/internal/stats"

// Range is a closed interval of finite numbers.
type Range = stats.Range
