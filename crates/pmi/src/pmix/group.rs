//! Building a PMIx group, on which MPI sessions rest, in terms of [`Event::Gather`](crate::Event::Gather).

use bytes::{Buf, BufMut, Bytes, BytesMut};

use super::description::{Entry, Value};

/// A node's part in building a group: its members' data, and a context id that no other group was offered.
pub(super) fn part(node: u32, serial: u32, data: &[u8]) -> Bytes {
    let mut part = BytesMut::new();
    // Small ids are the MPI library's own.
    part.put_u32(node + 1);
    part.put_u32(serial);
    part.put_u64(data.len() as u64);
    part.put_slice(data);
    part.freeze()
}

/// What the library needs in order to finish a group, from all nodes' parts. The first node's id is taken.
pub(super) fn result(namespace: &str, ranks: Vec<u32>, mut parts: Bytes) -> Vec<Entry> {
    let (mut context, mut data) = (None, BytesMut::new());
    while let (Ok(offered), Ok(length)) = (parts.try_get_u64(), parts.try_get_u64()) {
        context.get_or_insert(offered);
        data.put((&mut parts).take(length as usize));
    }
    let mut entries = vec![("pmix.grp.mbrs", Value::Members { namespace: namespace.into(), ranks })];
    entries.extend(context.map(|id| ("pmix.grp.ctxid", Value::Size(id as usize))));
    entries.extend((!data.is_empty()).then(|| ("pmix.grp.endpt", Value::Bytes(data.freeze()))));
    entries
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_gets_the_first_nodes_id_and_all_data() {
        let parts = [part(2, 5, b"ab"), part(3, 1, b""), part(7, 9, b"c")].concat();
        let entries = result("job", vec![4, 6], parts.into());
        assert_eq!(
            entries[1..],
            [("pmix.grp.ctxid", Value::Size(3 << 32 | 5)), ("pmix.grp.endpt", Value::Bytes("abc".into()))]
        );
    }
}
