use wasip2::http::outgoing_handler::handle;
use wasip2::http::types::{
    Fields, IncomingResponse, Method, OutgoingBody, OutgoingRequest, Scheme,
};

/// The most that one blocking write takes.
const WRITE_BYTES: usize = 4096;

pub fn post(url: &str, bytes: &[u8]) -> Result<IncomingResponse, String> {
    let (scheme, rest) = url.split_once("://").ok_or("not a URL")?;
    let (authority, path) = rest.split_once('/').unwrap_or((rest, ""));
    let request = OutgoingRequest::new(Fields::new());
    request
        .set_method(&Method::Post)
        .and(request.set_scheme(Some(if scheme == "http" {
            &Scheme::Http
        } else {
            &Scheme::Https
        })))
        .and(request.set_authority(Some(authority)))
        .and(request.set_path_with_query(Some(&format!("/{path}"))))
        .map_err(|()| "not a URL")?;

    let body = request.body().expect("it is taken once");
    let pending = handle(request, None).map_err(|code| code.to_string())?;
    let stream = body.write().expect("it is taken once");
    // Why a write failed is the reply's to tell.
    bytes.chunks(WRITE_BYTES).try_for_each(|chunk| stream.blocking_write_and_flush(chunk)).ok();
    drop(stream);
    OutgoingBody::finish(body, None).ok();
    pending.subscribe().block();
    let reply = pending.get().and_then(Result::ok).expect("it is ready, and taken once");
    reply.map_err(|code| code.to_string())
}
