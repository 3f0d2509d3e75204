//! kubelet's `grpc` probe: one call of the health service, over HTTP/2 with no TLS.
//!
//! A server sends a status only if the call has succeeded, so the answer's headers need not be decoded.

use std::io::{ErrorKind, Read, Write};

use crate::base::diagnostic::{Result, bail, failure};

const PREFACE: &[u8] = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n";
/// No peer may send a longer frame unless it is told so, and no health status comes near it.
const LONGEST_FRAME: usize = 16 * 1024;
/// The stream of the one call. Stream 0 is the connection itself.
const CALL: u32 = 1;

// The kinds of frame.
const DATA: u8 = 0;
const HEADERS: u8 = 1;
const RST_STREAM: u8 = 3;
const SETTINGS: u8 = 4;
const PING: u8 = 6;

// Their flags. ACK is for SETTINGS and PING.
const END_STREAM: u8 = 1;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;
const PADDED: u8 = 8;

struct Http2Frame {
    kind: u8,
    flags: u8,
    stream: u32,
    payload: Vec<u8>,
}

/// Passes if the server says that `service` is serving. An empty name means the whole server.
pub fn check(connection: &mut (impl Read + Write), authority: &str, service: &str) -> Result<()> {
    connection.write_all(&request(authority, service))?;
    let mut body = Vec::new();
    loop {
        let frame = Http2Frame::read(connection)?;
        match (frame.kind, frame.stream) {
            (SETTINGS, 0) if !frame.has(ACK) => {
                connection.write_all(&encode(SETTINGS, ACK, 0, &[]))?
            }
            (PING, 0) if !frame.has(ACK) => {
                connection.write_all(&encode(PING, ACK, 0, &frame.payload))?
            }
            (DATA, CALL) if body.len() > LONGEST_FRAME => {
                bail!("the answer is too long for a health status")
            }
            (DATA, CALL) => body.extend(frame.data()),
            // Headers that end the stream are the trailers, which end the call.
            (HEADERS, CALL) if frame.has(END_STREAM) => return judge(&body),
            (RST_STREAM, CALL) => bail!("the server cancelled the call"),
            _ => {}
        }
    }
}

fn request(authority: &str, service: &str) -> Vec<u8> {
    let mut headers = Vec::new();
    for (name, value) in [
        (":method", "POST"),
        (":scheme", "http"),
        (":path", "/grpc.health.v1.Health/Check"),
        (":authority", authority),
        ("content-type", "application/grpc"),
        ("user-agent", "kube-probe/podinit"),
        ("te", "trailers"),
    ] {
        // HPACK's plainest form: a zero, then each text after its length. Every length here fits in seven bits.
        headers.push(0);
        for text in [name, value] {
            headers.push(text.len() as u8);
            headers.extend(text.as_bytes());
        }
    }
    // The message has one field, the text with number 1. Before it stand a zero, for no compression, and its length.
    let message = [&[0x0a], &*varint(service.len()), service.as_bytes()].concat();
    let body = [&[0], &(message.len() as u32).to_be_bytes()[..], &message].concat();
    [
        PREFACE.to_vec(),
        encode(SETTINGS, 0, 0, &[]),
        encode(HEADERS, END_HEADERS, CALL, &headers),
        encode(DATA, END_STREAM, CALL, &body),
    ]
    .concat()
}

/// Protobuf's number: seven bits to a byte, lowest first, with the top bit set in all but the last.
fn varint(mut number: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

fn encode(kind: u8, flags: u8, stream: u32, payload: &[u8]) -> Vec<u8> {
    let length = (payload.len() as u32).to_be_bytes();
    [&length[1..], &[kind, flags], &stream.to_be_bytes(), payload].concat()
}

/// The body of a healthy answer is `00 00000002 08 01`: not compressed, two bytes long, and field 1 is 1.
fn judge(body: &[u8]) -> Result<()> {
    let status = match *body {
        [] => bail!(
            "the call failed; the server may lack the health service, or not know this service"
        ),
        [0, _, _, _, _, 0x08, 1, ..] => return Ok(()),
        [0, _, _, _, _, 0x08, 2, ..] => "NOT_SERVING",
        [0, _, _, _, _, 0x08, 3, ..] => "SERVICE_UNKNOWN",
        _ => "UNKNOWN",
    };
    bail!("the service's status is {status}")
}

impl Http2Frame {
    fn read(connection: &mut impl Read) -> Result<Self> {
        let mut fill = |buffer: &mut [u8]| {
            connection
                .read_exact(buffer)
                .map_err(|error| match error.kind() {
                    ErrorKind::UnexpectedEof => {
                        failure!("the server closed the connection without an answer")
                    }
                    _ => error.into(),
                })
        };
        let mut head = [0; 9];
        fill(&mut head)?;
        let [high, middle, low, kind, flags, stream @ ..] = head;
        let length = u32::from_be_bytes([0, high, middle, low]) as usize;
        if length > LONGEST_FRAME {
            bail!("the answer is not gRPC without TLS");
        }
        let mut payload = vec![0; length];
        fill(&mut payload)?;
        Ok(Self {
            kind,
            flags,
            stream: u32::from_be_bytes(stream),
            payload,
        })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags & flag != 0
    }

    /// The payload of a DATA frame, less its padding, whose length is then in the first byte.
    fn data(&self) -> &[u8] {
        match self.payload.split_first() {
            Some((&padding, rest)) if self.has(PADDED) => {
                &rest[..rest.len().saturating_sub(padding.into())]
            }
            _ => &self.payload,
        }
    }
}
