package memory

import "github.com/KimMachineGun/automemlimit/memlimit"

// Total is how many bytes the machine has, or the container if that has fewer.
func Total() (int64, error) {
	total, err := memlimit.FromSystem()
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int64(total), err
}
