-- Rows as version 1 wrote them, from 2027-01-01. Never edit this file.
-- The test spells hex'..' and bytes'..' for each database.

INSERT INTO sonarsign_inboxes (name, checked_at, delivered_at, held_bytes, counted_at)
VALUES ('loans', 1798761605000000, 1798761601000000, 800, 1798761605000000);

INSERT INTO sonarsign_requests (name, envelope, token, number, external_id, organization, done,
    tracked_at, due_at, checked_at, status, failures, error, awaited, awaited_at) VALUES
    ('loans', hex'11e594f481958c10e3015d0bf0447a22f068a8a647f475df15ce2c7ab4b8f3f1', '00000000-0000-4000-8000-000000000001', 1, 'completed', '', false,
     1798761600000000, NULL, 1798761603000000, 'completed', 0, '', '', 0),
    ('loans', hex'e79acd97ac88086665d85a762f43d533a45195b6bac5961a993e6ed362471439', '00000000-0000-4000-8000-000000000002', 2, 'failed', 'lender', false,
     1798761600000000, 1798761900000000, 1798761603000000, 'in_progress', 1, 'the API was down', '', 0),
    ('loans', hex'008bf60b9309e6141ae7eb98acb2a35d7b6c84c27d3973561d60b32b070f95c8', '00000000-0000-4000-8000-000000000004', 4, 'erased', '', true,
     1798761600000000, NULL, 0, '', 0, '', '', 0),
    ('loans', hex'3303f939347e9e00bf721ce8f25c84ea126b9f2db0421cfb63ab278380b9b96d', '00000000-0000-4000-8000-000000000005', 5, 'awaited', '', false,
     1798761600000000, 1798848003000000, 1798761603000000, 'in_progress', 0, '', 'doc_refused:cc28e145f93a9a6817dd15edbec7abd8', 1798761603000000);

INSERT INTO sonarsign_deliveries (name, envelope, digest, token, type, event, body, signature, origin,
    organization, proves, standing, outcome, error, arrivals, first_at, last_at, tried_at, retry_at, failures, weight, surplus) VALUES
    ('loans', hex'11e594f481958c10e3015d0bf0447a22f068a8a647f475df15ce2c7ab4b8f3f1',
     hex'08e985fc7becb3224ff7c0a7fcc57b246d3d2cdb32694d70abc785896acccbfd', '00000000-0000-4000-8000-000000000001', 'doc_completed', 'doc_completed',
     bytes'{"event_type":"doc_completed","token":"00000000-0000-4000-8000-000000000001","status":"completed","signed_scope":"empresa","dono":"lender","signers":[{"name":"Ana","email":"ana@example.com","status":"signed"}],"signed_file":"https://files.example.invalid/1.pdf"}',
     'keyId=k1,sha256=62a4774d1644bfc87e9c1c1e351a201e4cc0a406b1ffb3da03a7a53ce49d60e1',
     '{"Body":null,"KeyID":"k1","KeyScope":"organization","KeyOrganization":"lender","ScopeWords":{"empresa":"organization"},"OrganizationField":"dono","Listed":["lender"]}',
     'lender', true, 'proven', 'processed', '', 2, 1798761601000000, 1798761602000000, 1798761602000000, NULL, 0, 0, false),
    ('loans', hex'e79acd97ac88086665d85a762f43d533a45195b6bac5961a993e6ed362471439',
     hex'960916fcb636b27e656708c0a42659a8ff8395d9b6a2034dc51d236097e3ef59', '00000000-0000-4000-8000-000000000002', 'doc_refused', 'doc_refused:9fa55f5136c178f9ad569cc0c44f1510',
     bytes'{"event_type":"doc_refused","token":"00000000-0000-4000-8000-000000000002","status":"in_progress","signed_scope":"empresa","dono":"lender","signers":[{"name":"Ana","email":"ana@example.com","status":"declined"}],"signer_who_signed":{"name":"Ana","email":"ana@example.com"},"rejected_reason":"the rate"}',
     'keyId=k1,sha256=68bb325c97ea1dadf708e159c8c00adfdc8ebbad4f0db9ccc3d99f9bcb533b05',
     '{"Body":null,"KeyID":"k1","KeyScope":"organization","KeyOrganization":"lender","ScopeWords":{"empresa":"organization"},"OrganizationField":"dono","Listed":["lender"]}',
     'lender', true, 'proven', 'failed', 'the receiver was down', 1, 1798761601000000, 1798761602000000, 1798761602000000, 1798761602000000, 1, 0, false),
    ('loans', hex'993224b4fe85990df64db926ca5c034675eb037399e2fcef041c8d7e31e54d3f',
     hex'daf82a568940015430e3e8789a3aaa166e1782c28628aa506f99f7c7253cea5d', '00000000-0000-4000-8000-000000000003', 'doc_canceled', 'doc_canceled',
     bytes'{"event_type":"doc_canceled","token":"00000000-0000-4000-8000-000000000003","status":"canceled","signed_scope":"empresa","dono":"lender","signers":[{"name":"Ana","email":"ana@example.com","status":"notified"}]}',
     'keyId=k1,sha256=5d7c8db7bcc846edc4b969b88ff6d1a082426ae466f97676e452b0544cc1f538',
     '{"Body":null,"KeyID":"k1","KeyScope":"organization","KeyOrganization":"lender","ScopeWords":{"empresa":"organization"},"OrganizationField":"dono","Listed":["lender"]}',
     'lender', true, 'unchecked', 'untracked', '', 1, 1798761601000000, 1798761602000000, 1798761602000000, NULL, 0, 800, false),
    ('loans', hex'008bf60b9309e6141ae7eb98acb2a35d7b6c84c27d3973561d60b32b070f95c8',
     hex'4cb4cf99a809ff5c4dba6f74376a193bb1068b30c403aff5aa2e40cc2f9bd596', '00000000-0000-4000-8000-000000000004', 'doc_expired', 'doc_expired',
     NULL,
     'keyId=k1,sha256=50748dfdb086328610b631473cf61203e5c16c70e67e978e54f68d17630797a5',
     '{"Body":null,"KeyID":"k1","KeyScope":"organization","KeyOrganization":"lender","ScopeWords":{"empresa":"organization"},"OrganizationField":"dono","Listed":["lender"]}',
     'lender', true, 'proven', 'ignored', '', 1, 1798761601000000, 1798761602000000, 1798761602000000, NULL, 0, 0, false);

INSERT INTO sonarsign_marks (name, envelope, event) VALUES
    ('loans', hex'11e594f481958c10e3015d0bf0447a22f068a8a647f475df15ce2c7ab4b8f3f1', 'doc_completed');

INSERT INTO sonarsign_events (name, envelope, event, type, delivery, processed_at, replayed_at) VALUES
    ('loans', hex'11e594f481958c10e3015d0bf0447a22f068a8a647f475df15ce2c7ab4b8f3f1', 'doc_completed', 'doc_completed',
     hex'08e985fc7becb3224ff7c0a7fcc57b246d3d2cdb32694d70abc785896acccbfd', 1798761601000000, 1798761604000000);

INSERT INTO sonarsign_erasures (name, envelope, erased_at) VALUES
    ('loans', hex'008bf60b9309e6141ae7eb98acb2a35d7b6c84c27d3973561d60b32b070f95c8', 1798761604000000);
