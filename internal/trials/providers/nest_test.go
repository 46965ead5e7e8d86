package providers_test

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"net/http"
	"strings"
)

// nest is NestJS with Prisma: enums in upper case, UUIDs for most ids, and a
// ValidationPipe that refuses unknown properties. Its list has the sibling's key.
var nest = provider{
	name: "nest", ours: "5a0e2c64-7b19-4f3d-9d52-e81c4b6a7f03", sibling: "e2b7d9f1-40c3-4a85-b6e9-13f5a8c0d742",
	api:     nestAPI,
	resends: []string{"doc_signed", "doc_completed"}, listsSigners: true,
	origin: func(owner string, k key) object {
		return object{"signed_scope": ifShared(k, "ACCOUNT", "ORG"), "account_id": nestAccount,
			"organization": object{"id": owner, "name": "Crédito Azul"}}
	},
	sign: func(k key, body []byte) string { return hex.EncodeToString(mac([]byte(nestSecret(k)), body)) },
}

const nestAccount = "0d8f6b3a-c1e7-4295-8a40-7f2e9d5c1b68"

func nestSecret(k key) string { return "whsec_" + hex.EncodeToString(k.random) }

func nestEnum(word string) string {
	return cmp.Or(map[string]string{"canceled": "CANCELLED", "declined": "REJECTED"}[word], strings.ToUpper(word))
}

func nestException(w http.ResponseWriter, status int, message any) {
	reply(w, status, object{"statusCode": status, "message": message, "error": http.StatusText(status)})
}

func nestAPI(b *backend) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		nestException(w, 404, "Cannot "+r.Method+" "+r.URL.Path)
	})
	mux.HandleFunc("GET /v1/webhook/secrets", func(w http.ResponseWriter, _ *http.Request) {
		var list []object
		for i, k := range b.allKeys() {
			list = append(list, object{"id": fmt.Sprintf("clx9f2k7p000%d08l4h3qz6b1d", i), "keyId": k.id, "value": nestSecret(k),
				"scope": ifShared(k, "ACCOUNT", "ORG"), "status": "ACTIVE", "accountId": nestAccount, "ownerId": orNull(k.owner),
				"createdAt": "2026-03-02T14:07:31.412Z", "revokedAt": nil})
		}
		reply(w, 200, object{"secrets": list, "total": len(list)})
	})
	withEnvelope := func(pattern string, body func(envelope) object) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			if e, ok := find(r.PathValue("id")); ok {
				reply(w, 200, body(e))
			} else {
				nestException(w, 404, "Envelope not found")
			}
		})
	}
	withEnvelope("GET /v1/envelopes/{id}", func(e envelope) object {
		var recipients []object
		for i, s := range e.signers {
			recipients = append(recipients, object{"id": e.number*10 + i, "fullName": s.name, "email": s.email, "phone": nil,
				"role": "SIGNER", "authMethod": "EMAIL", "status": nestEnum(s.status), "order": i + 1})
		}
		return object{"id": e.number, "uuid": e.token, "templateUuid": "b7a1e4c9-2d58-4f60-93ab-8c5e0f7d1a26", "title": "Contrato de mútuo",
			"externalId": orNull(e.externalID), "status": nestEnum(e.status), "signatureLevel": "ADVANCED", "accountId": nestAccount,
			"organization": object{"id": b.ours, "name": "Crédito Azul"},
			"createdBy":    object{"id": 311, "name": "Paula Reis", "email": "paula@example.com"},
			"recipients":   recipients, "observers": []object{{"email": "juridico@example.com", "status": "NOTIFIED"}},
			"createdAt": "2026-11-20T12:00:00.000Z", "deletedAt": nil}
	})
	withEnvelope("GET /v1/envelopes/{id}/download", func(e envelope) object {
		return object{"originalUrl": b.link("original.pdf"), "signedUrl": b.link(signedName(e)), "expiresIn": 86400}
	})
	mux.HandleFunc("POST /v1/webhook/resend", func(w http.ResponseWriter, r *http.Request) {
		dto := input(r)
		var problems []string
		for name := range dto {
			if name != "envelopeId" {
				problems = append(problems, "property "+name+" should not exist")
			}
		}
		if dto["envelopeId"] == nil {
			problems = append(problems, "envelopeId must be a positive number", "envelopeId must be an integer number")
		}
		switch e, ok := find(string(dto["envelopeId"])); {
		case problems != nil:
			nestException(w, 400, problems)
		case !ok:
			nestException(w, 404, "Envelope not found")
		default:
			b.resend(e)
			reply(w, 201, object{"queued": true})
		}
	})
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Api-Key") != apiKey {
			nestException(w, 401, "Invalid API key")
			return
		}
		mux.ServeHTTP(w, r)
	})
}
