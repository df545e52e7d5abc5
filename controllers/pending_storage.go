package controllers

import "github.com/orrery-k8s/orrery/controllers/internal/protection"

func init() { pending = append(pending, protection.Add) }
