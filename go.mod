module github.com/sonarview-go/sonarsign

go 1.25.0

require (
	github.com/go-faster/jx v1.2.0
	github.com/google/go-cmp v0.7.0
	github.com/hashicorp/go-retryablehttp v0.7.8
	github.com/jackc/pgx/v5 v5.14.1
	golang.org/x/sync v0.22.0
)

require (
	github.com/go-faster/errors v0.7.1 // indirect
	github.com/hashicorp/go-cleanhttp v0.5.2 // indirect
	github.com/jackc/pgpassfile v1.0.0 // indirect
	github.com/jackc/pgservicefile v0.0.0-20240606120523-5a60cdf6a761 // indirect
	github.com/jackc/puddle/v2 v2.2.4 // indirect
	github.com/segmentio/asm v1.2.1 // indirect
	golang.org/x/sys v0.20.0 // indirect
	golang.org/x/text v0.41.0 // indirect
)
