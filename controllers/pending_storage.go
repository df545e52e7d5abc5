package controllers

import (
	"github.com/orrery-k8s/orrery/controllers/internal/attachdetach"
	"github.com/orrery-k8s/orrery/controllers/internal/ephemeral"
	"github.com/orrery-k8s/orrery/controllers/internal/persistentvolume"
	"github.com/orrery-k8s/orrery/controllers/internal/protection"
)

func init() {
	pending = append(pending, persistentvolume.Add, protection.Add, attachdetach.Add, ephemeral.Add)
}
