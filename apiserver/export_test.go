package apiserver

import "github.com/go-chi/chi/v5"

// Routes returns all that a server registers.
func Routes() chi.Routes { return new(server).routes() }
